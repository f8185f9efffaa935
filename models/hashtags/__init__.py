"""Hashtag events: daily histograms, their spectra, and the spike and periodic classifiers.

After Ciceri et al., "When food matters: identifying food-related events on Twitter" (2015), section 4.
"""
