"""AutoBayes: a pool of latent class models, which have a trainer of their own."""

from bnclass.classifiers.autobayes.estimator import AutoBayes
