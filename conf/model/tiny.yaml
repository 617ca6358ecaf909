# granite's architecture in miniature, with random weights. It needs no download.
name: tiny-random-granite
revision: null
random_weights: true
