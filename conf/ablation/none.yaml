# @package _global_
# Nothing is left out.
{}
