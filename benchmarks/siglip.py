"""Our SigLIP 2 against transformers in float32: processor time, and search by word on corel5k's test."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
import transformers

from seewhy.media.images import open_image
from seewhy.runtime.threads import limit_threads
from seewhy.words.collection.reading import read_collection
from seewhy.words.encoders.siglip import REPOSITORY, REVISION, TOKENS, Siglip
from seewhy.words.evaluation import score_tags
from seewhy.words.open.zero_shot import (
    ZeroShot,
    embed_phrases,
    listed_embeddings,
    listed_words,
    write_listed_embeddings,
)
from seewhy.words.text.vocabulary import Vocabulary

# The photos that are timed, after one that loads the network.
TIMED = 20


class Peer:
    """SigLIP 2 in transformers. Unlike ours, its `photo` gives the whole photo's embedding alone."""

    def __init__(self):
        self.model = transformers.AutoModel.from_pretrained(REPOSITORY, revision=REVISION).eval()
        self.images = transformers.SiglipImageProcessorPil.from_pretrained(REPOSITORY, revision=REVISION)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(REPOSITORY, revision=REVISION)

    def photo(self, picture):
        return self.run(self.model.vision_model, self.images(picture, return_tensors="pt").pixel_values)

    def text(self, text):
        tokens = self.tokenizer(text.lower(), padding="max_length", max_length=TOKENS, return_tensors="pt")
        return self.run(self.model.text_model, tokens.input_ids)

    @torch.inference_mode()
    def run(self, tower, inputs):
        return torch.nn.functional.normalize(tower(inputs).pooler_output)[0].numpy()


def seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def main(root):
    limit_threads(1)
    train = read_collection(root / "train").photos
    test = read_collection(root / "test").photos
    known = Vocabulary.fit(photo.words for photo in train)
    words = [word for word in Vocabulary.fit(photo.words for photo in test).words if word in known.words]
    truth = Vocabulary(words).matrix(photo.words for photo in test).toarray() > 0
    pictures = [open_image(photo.path) for photo in test]
    ours = Siglip()
    peer = Peer()

    times = [(seconds(ours.photo, each), seconds(peer.photo, each)) for each in pictures[: TIMED + 1]]
    mine, theirs = np.median(times[1:], axis=0)
    print(f"A photo: {1000 * mine:.0f} ms against {1000 * theirs:.0f} ms, {theirs / mine:.1f} times as fast")

    zero_shot = ZeroShot.of(listed_words(), listed_embeddings(ours, listed_words()))

    def print_search(name, encoder, photo_embeddings):
        margins = zero_shot.margins(np.stack(photo_embeddings), embed_phrases(encoder, words))
        print(f"{name}: mAP {100 * score_tags(margins, truth)['search_by_word_map']:.1f}", flush=True)

    print_search("seewhy", ours, [ours.photo(photo.path)[0] for photo in test])
    print_search("transformers", peer, [peer.photo(picture) for picture in pictures])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument(
        "--embed-list", action="store_true", help="only rewrite words.npz, the embeddings of words.txt"
    )
    options = parser.parse_args()
    if options.embed_list:
        write_listed_embeddings(Siglip())
    else:
        main(options.data / "words" / "corel5k")
