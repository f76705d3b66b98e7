"""Tables, clips and the report that people take away."""
