"""What a running task sees: its context, its run, XComs, asset events and triggers."""
