"""40 letters that together overflow the window. No word tells which ask for a refund: each must be read."""

import json
import shutil
from pathlib import Path
from random import Random
from typing import Any

THINGS = ["kettle", "desk lamp", "rucksack", "radio", "garden chair", "toaster", "rain jacket", "wall clock"]
WRITERS = ["Ansa Kell", "Boris Tane", "Cora Whitlow", "Davit Orr", "Elin Marsh", "Femi Adair", "Gita Rowe"]
REFUNDS = [
    "The {} stopped being of any use after a week, and I would like my money back.",
    "I have sent the {} back to you, so please return what I paid to my card.",
    "Since the {} arrived broken, I am asking you for a full refund.",
    "I no longer want the {}, and I expect you to repay the price.",
]
OTHERS = [
    "The {} arrived broken. I do not want a refund, only a new one in its place.",
    "The {} was worth the money, and I only wanted to say thank you.",
    "Could you tell me how the {} is best cleaned?",
    "Your refund for the {} reached me last year, and now I would like to order another.",
    "Please send me the invoice for the {}, which I need for my records.",
]
ASIDES = [
    "I have been ordering from your shop for several years, ever since a neighbour showed me your catalogue.",
    "We moved house in the spring, and it has taken us far longer than we thought to unpack all the boxes.",
    "The driver who brought the parcel was friendly, and waited patiently while I looked for my keys.",
    "I tried to telephone first, but I work shifts and am seldom at home during your opening hours.",
    "My sister, who lives by the coast, ordered something from you at about the same time as I did.",
    "The weather here has been dreadful all month, so I have at last had time to catch up on my letters.",
    "I found your new website easier to use than the old one, although the print is rather small.",
    "Please write to this address and not the old one, as nobody collects the post there any more.",
]


def generate(folder: Path, random: Random) -> dict[str, Any]:
    """Write the letters and their tools, and return how many ask for a refund."""
    refunds = random.randint(9, 17)
    points = [random.choice(REFUNDS if number < refunds else OTHERS) for number in range(40)]
    random.shuffle(points)
    ids = (f"L-{number}" for number in random.sample(range(100, 1000), 40))
    letters = {id: _letter(point, random) for id, point in zip(ids, points, strict=True)}
    (folder / "letters.json").write_text(json.dumps(letters), "utf-8")
    shutil.copy(Path(__file__).with_name("inbox.py"), folder)
    return {"refunds": refunds}


def _letter(point: str, random: Random) -> str:
    sentences = random.sample(ASIDES, 4)
    sentences.insert(random.randint(1, 4), point.format(random.choice(THINGS)))
    return f"Dear Sir or Madam,\n{' '.join(sentences)}\n{random.choice(WRITERS)}"
