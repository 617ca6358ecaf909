name: ibm-granite/granite-4.0-350m   # a hub id or a folder
revision: null                       # null is the main branch; the commit found is recorded
random_weights: false
