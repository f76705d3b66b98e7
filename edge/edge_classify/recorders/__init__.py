"""What is on a card, and what each recorder wrote about its files."""
