"""`optimcheck audit`: would the gate notice if this optimizer were broken?"""
