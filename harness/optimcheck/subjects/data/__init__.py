"""From a scenario's arrays to the tensors that an optimizer gets, and back."""
