"""Find small mammals in ultrasonic recordings, and tell them from bats, insects and noise."""
