"""Tiny random-weight models of images, each at two or three sizes."""

import timm
import torch
import transformers
from exportkit import check, make_all, module, tiny
from torch import nn, randn
from torchvision import models
from torchvision.models import mobilenetv3, segmentation
from transformers import AutoConfig

SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 48,
}
BATCHES = [(2, 3, 32, 32), (3, 3, 32, 32), (1, 3, 32, 32)]
IMAGES = [(2, 3, 64, 96), (3, 3, 96, 128), (1, 3, 128, 64)]


def image_case(name, build, shapes, keyword=None, decompose=False):
    def case(group):
        inputs = [{keyword: randn(shape)} if keyword else randn(shape) for shape in shapes]
        check(group, name, tiny(build()), *inputs, decompose=decompose)

    return case


def hub_case(kind, head, shapes, **settings):
    def build():
        config = AutoConfig.for_model(kind, initializer_range=0.2, **settings)
        return getattr(transformers, f"AutoModel{head}").from_config(config)

    return image_case(kind, build, shapes, "pixel_values")


def timm_case(name, variant, shapes, decompose=False, **settings):
    def build():
        return timm.create_model(variant, num_classes=5, **settings)

    return image_case(name, build, shapes, decompose=decompose)


case_vit = hub_case("vit", "ForImageClassification", BATCHES, image_size=32, patch_size=8, **SMALL)
case_dinov2 = hub_case("dinov2", "", BATCHES, image_size=48, patch_size=8, **SMALL)
case_yolos = hub_case(
    "yolos", "ForObjectDetection", BATCHES, image_size=(32, 48), num_detection_tokens=4, **SMALL
)
case_segformer = hub_case(
    "segformer",
    "ForSemanticSegmentation",
    IMAGES,
    num_encoder_blocks=2,
    depths=(1, 1),
    sr_ratios=(2, 1),
    hidden_sizes=(8, 16),
    num_attention_heads=(1, 2),
    decoder_hidden_size=16,
)
case_detr = hub_case(
    "detr",
    "ForObjectDetection",
    IMAGES,
    backbone_config=transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1], out_features=["stage2"]
    ),
    d_model=32,
    num_queries=4,
    encoder_layers=1,
    decoder_layers=1,
    encoder_ffn_dim=48,
    decoder_ffn_dim=48,
)


def case_clip(group):
    text = {**SMALL, "vocab_size": 99, "bos_token_id": 1, "eos_token_id": 98}
    vision = {**SMALL, "image_size": 32, "patch_size": 8}
    config = transformers.CLIPConfig(text_config=text, vision_config=vision, projection_dim=16)
    inputs = [
        {"input_ids": torch.randint(99, (texts, length)), "pixel_values": randn(images, 3, 32, 32)}
        for texts, length, images in [(3, 7, 2), (2, 9, 4)]
    ]
    check(group, "clip", tiny(transformers.CLIPModel(config)), *inputs)


case_resnet = timm_case("resnet", "test_resnet", IMAGES, decompose=True)
case_efficientnet = timm_case("efficientnet", "test_efficientnet", IMAGES)
case_nfnet = timm_case("nfnet", "test_nfnet", BATCHES)
case_convnext = timm_case("convnext", "test_convnext", IMAGES)
case_mixer = image_case(
    "mlp_mixer",
    lambda: timm.models.MlpMixer(5, img_size=32, patch_size=8, num_blocks=1, embed_dim=16),
    BATCHES,
)
case_swin = image_case(
    "swin",
    lambda: timm.models.SwinTransformer(
        32, 2, num_classes=5, embed_dim=8, depths=(2, 1), num_heads=(1, 2), window_size=4
    ),
    BATCHES,
)


def mobilenet():
    block = mobilenetv3.InvertedResidualConfig
    blocks = [block(16, 3, 16, 16, True, "RE", 1, 1, 1), block(16, 5, 32, 24, True, "HS", 2, 1, 1)]
    return mobilenetv3.MobileNetV3(blocks, 32, num_classes=5)


def deeplab():
    features = models._utils.IntermediateLayerGetter(mobilenet().features, {"2": "out"})
    head = nn.Sequential(segmentation.deeplabv3.ASPP(24, [2, 4], 16), nn.Conv2d(16, 3, 1))
    return segmentation.DeepLabV3(features, head)


case_mobilenet = image_case("mobilenet_v3", mobilenet, IMAGES)
case_deeplab = image_case("deeplab_v3", deeplab, IMAGES)
case_densenet = image_case(
    "densenet", lambda: models.DenseNet(8, (2, 2), 16, num_classes=5), IMAGES
)
case_shufflenet = image_case(
    "shufflenet_v2", lambda: models.ShuffleNetV2([2, 1, 1], [8, 16, 16, 32, 32], 5), BATCHES
)


def case_unet(group):
    def forward(self, x):
        skip = self.down(x)
        return self.out(torch.cat([skip, self.up(nn.functional.max_pool2d(skip, 2))], 1))

    model = module(
        forward,
        down=nn.Sequential(nn.Conv2d(3, 8, 3, padding="same"), nn.GroupNorm(2, 8), nn.SiLU()),
        up=nn.Sequential(nn.ConvTranspose2d(8, 4, 2, 2), nn.InstanceNorm2d(4), nn.LeakyReLU()),
        out=nn.Conv2d(12, 2, 1),
    )
    check(group, "unet", tiny(model), randn(2, 3, 8, 12), randn(3, 3, 16, 10), decompose=True)


def make(group):
    make_all(group, globals())
