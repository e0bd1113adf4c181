"""The task types that Medusa ships. Each uses only what any subclass of KJobOperator can."""
