# The released networks, trained as published: `pt2pc train --config infra/paper.yaml --data ...`
# Prepare the data with --val-share 0 to keep the paper's training split whole.
model: pt2pc
preset: paper
recipe: paper
batch_size: 18
n_critic: 10
lambda_gp: 1
steps: 200000
