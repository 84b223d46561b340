"""Tables as people save and type them, before any format gives them a meaning."""
