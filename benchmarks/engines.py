"""How fast the two embedded engines read and write, on one GGUF file: `python benchmarks/engines.py FILE.gguf ENGINE`.

ENGINE is `xllamacpp`, or `mistralrs FOLDER` with the folder of the model's tokenizer.
Each figure is one request, after a short one that warms the engine up.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

Ask = Callable[[str, int], tuple[int, int]]
"""From a prompt and a reply limit to the tokens that were read and written."""

LONG = "Sum up: " + " ".join(f"Room {number} has a desk and two chairs." for number in range(15))
SHORT = "Tell a long story."


def llama_cpp(file: Path) -> Ask:
    import xllamacpp

    settings = xllamacpp.CommonParams()
    settings.model.path, settings.n_ctx, settings.n_parallel, settings.verbosity = str(file), 2048, 1, 0
    server = xllamacpp.Server(settings)

    def ask(prompt: str, limit: int) -> tuple[int, int]:
        reply = server.handle_completions({"prompt": prompt, "max_tokens": limit, "ignore_eos": True})
        return reply["usage"]["prompt_tokens"], reply["usage"]["completion_tokens"]

    return ask


def mistral_rs(file: Path) -> Ask:
    os.environ.setdefault("RUST_LOG", "error")
    import mistralrs

    which = mistralrs.Which.GGUF(
        quantized_model_id=str(file.parent), quantized_filename=file.name, tok_model_id=sys.argv[3]
    )
    runner = mistralrs.Runner(which, token_source="none")

    def ask(prompt: str, limit: int) -> tuple[int, int]:
        request = mistralrs.CompletionRequest(model="default", prompt=prompt, max_tokens=limit)
        usage = runner.send_completion_request(request).usage
        return usage.prompt_tokens, usage.completion_tokens

    return ask


def main(file: str, engine: str) -> None:
    ask = {"xllamacpp": llama_cpp, "mistralrs": mistral_rs}[engine](Path(file))
    ask("Hello.", 1)
    for what, index, prompt, limit in (("reads", 0, LONG, 1), ("writes", 1, SHORT, 32)):
        began = time.monotonic()
        tokens = ask(prompt, limit)[index]
        print(f"{engine} {what} {tokens / (time.monotonic() - began):.1f} tokens a second ({tokens} tokens)")


if __name__ == "__main__":
    main(*sys.argv[1:3])
