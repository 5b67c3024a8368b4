"""What leaves a study: the report and the counts by area."""
