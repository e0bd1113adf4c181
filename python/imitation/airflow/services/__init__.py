"""What a site offers its files: settings, time zones, Variables, Connections, hooks and plug-ins."""
