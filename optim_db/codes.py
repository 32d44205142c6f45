"""The codes of findings. Logic goes by these; a finding's words are for people.

An assertion's finding has the code in brackets at the start of its message, or else the name of
its function.
"""

#: An element is further from its right value than rounding explains.
DIFFERS = "differs"
#: An element is NaN or infinite, where its right value is not.
NOT_FINITE = "not_finite"
#: Each element is within its bound, but together they are too large or too small.
OUT_OF_SCALE = "out_of_scale"
NO_DECAY = "no_decay"
NO_PROGRESS = "no_progress"
#: One mistake in the arithmetic shows as any of these, in whichever tensor it reaches first.
ARITHMETIC = (DIFFERS, NOT_FINITE, OUT_OF_SCALE, NO_DECAY, NO_PROGRESS)

#: A class does not compute the algorithm that it claims.
DEPARTS = "departs"
#: Updates too small to round do not add up, where that is promised.
LOST_UPDATES = "lost_updates"

#: A step costs more than its entry allows.
OVER_BUDGET = "over_budget"

#: Two ranks hold other values for one parameter.
REPLICAS_DIFFER = "replicas_differ"

MISSING_STATE = "missing_state"
WRONG_SIZE = "wrong_size"
UNJUDGED_STATE = "unjudged_state"
CHANGED_BEFORE_REFUSING = "changed_before_refusing"

RAISED = "raised"
DIED = "died"
HUNG = "hung"

#: A finding's tensor, if that is the parameter itself and not a key of its state.
PARAM = "param"
