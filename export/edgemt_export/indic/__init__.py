"""What is special to IndicTrans2: its config, its form of text, and its torch model."""
