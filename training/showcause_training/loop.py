"""The training loop: a time budget, a progress bar, and checkpoints that survive a kill."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Never

import torch
from accelerate import Accelerator
from torch import Tensor
from tqdm import tqdm

from showcause_models.errors import ShowcauseError
from showcause_training.data.examples import Example
from showcause_training.loss import batch_loss
from showcause_training.network import Network
from showcause_training.recipe import Schedule

_CHECKPOINT_SECONDS = 180
_LARGEST_GRADIENT = 5.0

Rewrite = Callable[[list[Example]], list[Example]]


def best_accelerator() -> Accelerator:
    """bfloat16 needs no loss scaling. Hardware that would only emulate it trains in full precision."""
    gpu = torch.cuda.is_available()
    native = torch.cuda.is_bf16_supported(False) if gpu else torch.cpu.get_capabilities().get("avx512_bf16")
    return Accelerator(cpu=not gpu, mixed_precision="bf16" if native else "no")


class Trainer:
    """Several threads each work out a step of their own and apply it to the shared weights.

    Unlike threads inside one matrix product, they never wait for each other, so a busy machine slows
    training only in proportion. One thread repeats exactly from its seed, so long as it never uses a larger
    share of its minutes than of its epochs: the larger share sets the learning rate.

    A GPU has one thread. Processes that Accelerate started take turns at the batches, and average their
    gradients and clocks at each step, so that their weights stay equal and they stop together.
    """

    def __init__(
        self, network: Network, schedule: Schedule, rows: int, checkpoint: Path, accelerator: Accelerator
    ) -> None:
        self.network, self.schedule, self.checkpoint = network.to(accelerator.device), schedule, checkpoint
        self.accelerator = accelerator
        self.rows_wanted = rows * (schedule.epochs or torch.inf)
        self.done = {"seconds": 0.0, "batches": 0, "rows": 0, "tokens": 0}
        words = network.bert.embeddings.word_embeddings.weight
        words.requires_grad_(schedule.embedding_learning_rate > 0)
        self._learning = [parameter for parameter in network.parameters() if parameter.requires_grad]
        # Updating through `.data` keeps autograd from refusing another thread's step in progress.
        self._aliases: dict[Tensor, Tensor] = {parameter: parameter.data for parameter in self._learning}
        dense = {name: p for name, p in network.named_parameters() if p.requires_grad and p is not words}
        encoder = [self._aliases[p] for name, p in dense.items() if name.startswith("bert.")]
        heads = [self._aliases[p] for name, p in dense.items() if not name.startswith("bert.")]
        groups = [
            {"params": encoder, "peak": schedule.learning_rate},
            {"params": heads, "peak": schedule.head_learning_rate},
        ]
        self._optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
        ]
        if words.requires_grad:
            group = {"params": [self._aliases[words]], "peak": schedule.embedding_learning_rate}
            self._optimisers.append(torch.optim.SparseAdam([group]))
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._loss = 0.0

    @property
    def progress(self) -> float:
        return max(self.done["seconds"] / 60 / self.schedule.minutes, self.done["rows"] / self.rows_wanted)

    def fit(self, batches: Iterator[list[Example]], threads: int, rewrite: Rewrite = list) -> None:
        """`rewrite` runs in the threads, and only on the batches that this process learns from."""
        if self.checkpoint.exists():
            self._resume()
        place, processes = self.accelerator.process_index, self.accelerator.num_processes
        batches = islice(batches, int(self.done["batches"]) + place, None, processes)
        if processes > 1 or self.accelerator.device.type != "cpu":
            threads = 1
        torch.set_num_threads(1)
        self._started = time.monotonic() - self.done["seconds"]
        self._saved = self.done["seconds"]
        layout = "training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        bar = tqdm(
            total=1.0,
            initial=min(1, self.progress),
            bar_format=layout,
            mininterval=2,
            miniters=0,
            disable=place > 0,
        )
        with bar, ThreadPoolExecutor(threads) as pool:
            try:
                for work in [pool.submit(self._work, batches, rewrite, bar) for _ in range(threads)]:
                    work.result()
            finally:
                self._stop.set()
        self._save()

    def _work(self, batches: Iterator[list[Example]], rewrite: Rewrite, bar: "tqdm[Never]") -> None:
        torch.set_num_threads(1)
        if self.accelerator.device.type == "cuda":
            torch.cuda.set_device(self.accelerator.local_process_index)  # It is chosen for each thread.
        while self.progress < 1 and not self._stop.is_set():
            with self._lock:
                step = list(islice(batches, self.schedule.batches_per_step))
            if not step:
                return  # The stream failed in another thread, which reports why.
            with self.accelerator.autocast():
                step = list(map(rewrite, step))
                loss = torch.stack([batch_loss(self.network, batch, self.schedule) for batch in step]).mean()
            gradients = tuple(map(self._averaged, torch.autograd.grad(loss, self._learning)))
            with self._lock:
                self._apply(gradients)
                self._count(step, loss.item())
                bar.set_postfix_str(f"loss {self._loss:.2f}, {self.done['rows']} rows", refresh=False)
                bar.update(min(1, self.progress) - bar.n)
                if self.done["seconds"] - self._saved > _CHECKPOINT_SECONDS:
                    self._save()

    def _averaged(self, values: Tensor) -> Tensor:
        if self.accelerator.num_processes == 1:
            return values
        mean: Tensor = self.accelerator.reduce(values.to_dense().contiguous(), "mean")
        return mean.to_sparse(1) if values.is_sparse else mean

    def _apply(self, gradients: tuple[Tensor, ...]) -> None:
        for parameter, gradient in zip(self._learning, gradients, strict=True):
            self._aliases[parameter].grad = gradient if gradient.is_sparse else gradient.contiguous()
        dense = [
            alias for alias in self._aliases.values() if alias.grad is not None and not alias.grad.is_sparse
        ]
        if not torch.nn.utils.clip_grad_norm_(dense, _LARGEST_GRADIENT).isfinite():
            raise ShowcauseError("training diverged: lower the learning rates in the recipe's schedule")
        warm_up, progress = self.schedule.warm_up, self.progress
        factor = progress / warm_up if progress < warm_up else max(0, 1 - progress) / (1 - warm_up)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * factor
            optimiser.step()

    def _count(self, step: list[list[Example]], loss: float) -> None:
        self._loss += (loss - self._loss) * (0.02 if self._loss else 1)
        tokens = sum(len(example.ids) for batch in step for example in batch)
        own = [time.monotonic() - self._started, len(step), sum(map(len, step)), tokens]
        self.done["seconds"], *means = self._averaged(
            torch.tensor(own, device=self.accelerator.device)
        ).tolist()
        for name, mean in zip(("batches", "rows", "tokens"), means, strict=True):
            self.done[name] += round(mean * self.accelerator.num_processes)

    def _save(self) -> None:
        self._saved = self.done["seconds"]
        if not self.accelerator.is_main_process:
            return
        optimisers = [optimiser.state_dict() for optimiser in self._optimisers]
        partial = self.checkpoint.with_suffix(".partial")
        torch.save(
            {"network": self.network.state_dict(), "optimisers": optimisers, "done": self.done}, partial
        )
        partial.replace(self.checkpoint)

    def _resume(self) -> None:
        state = torch.load(self.checkpoint, self.accelerator.device, weights_only=True)
        self.network.load_state_dict(state["network"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.done = state["done"]
