"""The dataset: merging pieces into parts, publishing them, and reading them back."""
