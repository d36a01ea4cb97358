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
from seewhy.words.open.zero_shot import READ_LIST, ZeroShot, listed_embeddings, listed_words, read_phrases
from seewhy.words.text.vocabulary import Vocabulary

TIMED = 20


class Peer:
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


def main(root):
    limit_threads(1)
    train, test = (read_collection(root / half).photos for half in ("train", "test"))
    known = Vocabulary.fit(photo.words for photo in train)
    words = [word for word in Vocabulary.fit(photo.words for photo in test).words if word in known.words]
    truth = Vocabulary(words).matrix(photo.words for photo in test).toarray() > 0
    pictures = [open_image(photo.path) for photo in test]
    ours = Siglip()
    peer = Peer()

    seconds = np.zeros((TIMED + 1, 2))
    for row, picture in zip(seconds, pictures, strict=False):
        for column, encoder in enumerate((ours, peer)):
            started = time.process_time()
            encoder.photo(picture)
            row[column] = time.process_time() - started
    mine, theirs = np.median(seconds[1:], axis=0)
    print(f"A photo: {1000 * mine:.0f} ms against {1000 * theirs:.0f} ms, {theirs / mine:.1f} times as fast")

    zero_shot = ZeroShot.of(listed_words(), listed_embeddings(ours, listed_words()))
    for name, encoder, photos in [("seewhy", ours, [p.path for p in test]), ("transformers", peer, pictures)]:
        wholes = np.stack([np.atleast_2d(encoder.photo(photo))[0] for photo in photos])
        margins = zero_shot.margins(wholes, read_phrases(encoder, words))
        print(f"{name}: mAP {100 * score_tags(margins, truth)['search_by_word_map']:.1f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--read-list", action="store_true", help="rewrite the meanings of the listed words")
    options = parser.parse_args()
    if options.read_list:
        text_image_embeddings = read_phrases(siglip := Siglip(), listed_words()).astype(np.float16)
        np.savez_compressed(
            READ_LIST, words=listed_words(), text_image_embeddings=text_image_embeddings, sha256=siglip.sha256
        )
    else:
        main(options.data / "words" / "corel5k")
