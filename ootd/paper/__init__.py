"""The paper beside the main network: its networks, objectives, baselines and probes, in Torch.

It also has the earlier reader. The rest of the package reaches it only by `module:name` strings.
"""
