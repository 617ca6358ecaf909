# @package _global_
# The experiment as it is.
{}
