"""JSON replies and tool calls, scored and compared field by field.

`metric` scores one side, `settling` agrees the rules for two, and `compare` finds what moved.
"""
