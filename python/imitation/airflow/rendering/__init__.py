"""Templates, and the macros and params that they use."""
