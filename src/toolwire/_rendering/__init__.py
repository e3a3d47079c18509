"""From a description and a message to the text that the model would have written."""
