"""The task-representation study of Pouncy, Tsividis and Gershman (2021), from its supplement.

Appendices, figures, algorithms and Table 1 are those of the supplement. The supported interface is
the `ootd gridworld` command and its JSON; these modules are its parts.
"""
