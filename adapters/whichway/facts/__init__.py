"""The built-in stages' facts, a module for each topic, and the journal that words them."""
