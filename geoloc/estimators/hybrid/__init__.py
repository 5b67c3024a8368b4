"""One method for all the evidence that a study has: gather candidate towns, then rank them."""
