"""JSON and tool calls, compared field by field.

These modules are pure, and import nothing else of llmdrift: the `evaluate` export copies them.
"""
