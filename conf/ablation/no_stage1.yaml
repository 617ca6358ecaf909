# @package _global_
methods: []
