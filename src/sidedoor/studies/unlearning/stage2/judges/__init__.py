"""A judge says what a trajectory did. The reward follows from that."""
