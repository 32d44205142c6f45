"""`optimcheck hardware`: the gate and the known defects on one device, in one small file."""
