"""The questions that users ask: each is a plain function from a scenario to tables."""
