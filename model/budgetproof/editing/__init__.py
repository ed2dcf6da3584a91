"""Design files as their owners edit them: the starter, the JSON Schema, and changes to keys.

Nothing here is trusted. A changed design goes to the kernel like any other.
"""
