# The sonotypes method on the bundled slim network: small enough for a Pi, and no download.
method: sonotypes
backbone: slim
synthetic: {species: 300}
backgrounds: 1400
background_weight: 8
