"""A pretrained causal language model with LoRA, which reads visual tokens and a prompt and answers `[SEG]`."""

import hashlib
import re
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from atres_ros.config import ModelsConfig
from atres_ros.errors import SetupError
from atres_ros.models.hub import WEIGHTS, load, locate
from atres_ros.models.libraries import library
from atres_ros.network.encoder import mlp
from atres_ros.network.settings import NetworkConfig

MAX_PROMPT_TOKENS = 192
SAMPLED_BYTES = 2**16


def find(name: str, models: ModelsConfig) -> tuple[Path, str]:
    """The model's folder, and a checksum of samples from all over its weights."""
    folder, digest = Path(name), hashlib.sha256()
    if not folder.is_absolute():
        if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
            raise SetupError(f"{name}: not a folder, nor the name of a language model on the hub")
        folder = locate(name, models)
    elif models.folder and not folder.exists():  # on another machine than it was trained on
        folder = Path(models.folder).expanduser() / folder.name
    if not (files := sorted(folder.glob(WEIGHTS))):
        hint = f"copy it there, or into the models folder as {folder.name}/"
        raise SetupError(f"{folder}: no language model with .safetensors weights is there; {hint}")
    for path in files:
        with path.open("rb") as file:
            for start in range(0, size := path.stat().st_size, size // 64 + 1):
                file.seek(start)
                digest.update(file.read(SAMPLED_BYTES))
    return folder, digest.hexdigest()


class LanguageModel(nn.Module):
    """`[SEG]` is a learned vector each way, so the vocabulary and the pretrained weights stay as they are."""

    def __init__(self, config: NetworkConfig, folder: Path, device: str) -> None:
        import transformers

        super().__init__()
        peft, kind = library("peft", "train"), type(load(transformers.AutoConfig, folder))
        is_text = kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        if not is_text and kind not in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            raise SetupError(f"{config.language_model}: not a causal language model")
        loader = transformers.AutoModelForCausalLM if is_text else transformers.AutoModelForImageTextToText
        dtype = torch.bfloat16 if device.startswith("cuda") else torch.float32
        whole = load(loader, folder, dtype=dtype, use_safetensors=True).requires_grad_(False)
        self._tokenizer = load(transformers.AutoTokenizer, folder, split_special_tokens=True)  # text stays text
        if self._tokenizer.eos_token_id is None:
            raise SetupError(f"{config.language_model}: not a causal language model: it has no end-of-text token")
        self.body, self.words, self.head = (
            whole.get_decoder(),
            whole.get_input_embeddings(),
            whole.get_output_embeddings(),
        )
        lora = peft.LoraConfig(r=config.lora_rank, lora_alpha=2 * config.lora_rank, target_modules="all-linear")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "fan_in_fan_out")  # peft corrects it for GPT-2 by itself
            peft.inject_adapter_in_model(lora, self.body)
        for weights in self.body.parameters():
            weights.data = weights.data.float() if weights.requires_grad else weights.data

        self.width = self.head.weight.shape[1]
        self._spread = float(self.words(torch.arange(100)).float().std())  # visual tokens are made the size of words
        self.projector = mlp(config.width, config.width, self.words.weight.shape[1], quiet=True)
        self.seg_in = nn.Parameter(0.3 * torch.randn(self.words.weight.shape[1]))
        self.seg_out = nn.Parameter(self.head.weight[self._tokenizer.eos_token_id].detach().float().clone())

    def forward(self, visual: Tensor, prompts: list[str]) -> tuple[Tensor, Tensor]:
        """For each prompt, the state at `[SEG]` and the one before it."""
        texts = [self._tokenizer(f"Find {text}", add_special_tokens=False).input_ids for text in prompts]
        start = [] if self._tokenizer.bos_token_id is None else [self._tokenizer.bos_token_id]
        begun = torch.cat([self._embedded(start), self._spread * self.projector(visual)])
        seg = self._spread * self.seg_in[None]
        words = [self._embedded(ids[-MAX_PROMPT_TOKENS:]) for ids in texts]
        # With the words mixed into it, the state at [SEG] differs between prompts from the first step.
        rows = [torch.cat([begun, each, seg + each[-1] + each.mean(0)]) for each in words]
        # The padding comes last, where a causal model does not see it.
        inputs = nn.utils.rnn.pad_sequence(rows, batch_first=True).to(self.words.weight.dtype)
        states = self.body(inputs_embeds=inputs, use_cache=False).last_hidden_state
        each, last = range(len(rows)), torch.tensor([len(row) - 1 for row in rows], device=states.device)
        return states[each, last].float(), states[each, last - 1].float()

    def text_loss(self, at_seg: Tensor, before: Tensor) -> Tensor:
        """The cross-entropy of the answer: `[SEG]`, then the end of the text."""
        states = torch.cat([before, at_seg])
        logits = torch.cat([self.head(states.to(self.head.weight.dtype)).float(), states @ self.seg_out[:, None]], 1)
        answer = torch.tensor([logits.shape[1] - 1, self._tokenizer.eos_token_id], device=logits.device)
        return nn.functional.cross_entropy(logits, answer.repeat_interleave(len(before)))

    def _embedded(self, ids: list[int]) -> Tensor:
        return self.words(torch.tensor(ids, dtype=torch.long, device=self.seg_in.device)).float()
