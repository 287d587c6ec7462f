"""The networks. Each gives its Grad-CAM (Selvaraju et al. 2017) in the forward pass.

In all of them, a logit is a linear map of the layer named `explained`, followed by a weighted mean
over positions. The logit's gradient, averaged over positions, is then that linear map's weights
divided by the number of positions, so Grad-CAM is the rectified linear map itself.

Each maps (batch, 1, size, size) greys from 0 to 1 to the outputs that a model folder names.
The layers in its `class_layers` have a row of weights for each class.
"""
