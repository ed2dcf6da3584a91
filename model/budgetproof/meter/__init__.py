"""The providers' wire formats: what a request can cost, and what its reply says that it used.

Nothing here knows a budget or sends anything. The guards and the gateway share it.
"""
