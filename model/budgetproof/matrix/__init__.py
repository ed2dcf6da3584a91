"""Which rules each guarantee needs."""
