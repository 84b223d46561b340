"""What a person can do. Each function gives the action to log, which is undone as one."""
