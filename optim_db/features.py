"""Optional behavior of torch.optim that is checked only if an entry declares it."""

EMPTY_GROUP = "empty_group"
PRESERVE_STATE_DTYPE = "preserve_state_dtype"
SET_WARNING = "set_warning"
STATE_SWAP = "state_swap"

#: The first torch release in which each feature can be checked.
FIRST_RELEASES = {
    EMPTY_GROUP: "2.14",
    PRESERVE_STATE_DTYPE: "2.16",
    SET_WARNING: "2.15",
    STATE_SWAP: "2.13",
}
FEATURES = tuple(FIRST_RELEASES)
