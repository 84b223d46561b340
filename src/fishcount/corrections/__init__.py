"""A person's corrections: the log that keeps them, matching them to boxes, applying them, and the audit."""
