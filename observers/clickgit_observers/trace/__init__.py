"""What a run touched: building that record, and sorting it into inputs and outputs."""
