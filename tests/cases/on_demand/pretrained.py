"""Pretrained models of text, speech and object detection, each on inputs of several sizes."""

import skimage.data
import torch
import transformers
from exportkit import check, make_all


def case_distilgpt2(group):
    name = "distilbert/distilgpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = transformers.AutoModelForCausalLM.from_pretrained(name, use_cache=False).eval()
    batches = [
        ["The ferry left at dawn, and", "Nobody expected"],
        ["Once the bread has risen, press it flat and fold it in three."],
        ["One", "One and two", "One and two and three"],
    ]
    inputs = [dict(tokenizer(texts, padding=True, return_tensors="pt")) for texts in batches]
    check(group, "distilgpt2", model, *inputs)


def case_whisper(group):
    name = "openai/whisper-tiny"
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
    model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(name, use_cache=False).eval()

    def inputs(batch, length):
        time = torch.arange(32_000) / 16_000
        sweeps = [torch.sin(900 * (i + 1) * time**2).numpy() for i in range(batch)]
        features = extractor(sweeps, sampling_rate=16_000, return_tensors="pt").input_features
        tokens = torch.randint(50_000, (batch, length))
        tokens[:, 0] = model.config.decoder_start_token_id
        return {"input_features": features, "decoder_input_ids": tokens}

    # The encoder amplifies rounding: PyTorch's own float32 result is 8e-5 from its float64 one.
    check(group, "whisper_tiny", model, inputs(2, 4), inputs(1, 9), tolerance=5e-4)


def case_detr(group):
    model = transformers.AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    photo = torch.from_numpy(skimage.data.chelsea()).permute(2, 0, 1)[None] / 255
    photo = (photo - 0.45) / 0.225
    pair = torch.cat([photo, photo.flip(3)])[:, :, :256, :384]
    inputs = [{"pixel_values": pixels.contiguous()} for pixels in (pair, photo)]
    check(group, "detr_resnet_50", model.eval(), *inputs)


def make(group):
    make_all(group, globals())
