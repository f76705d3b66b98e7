"""The pages in the browser, which take a survey from its cards to its report."""
