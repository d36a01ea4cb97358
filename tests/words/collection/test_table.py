import pytest
from albums import album, words, write

from seewhy.runtime.errors import BadFile

CLEAN = "file_name,tags\nsub/a.jpg,café;New York\nb.jpg,sky\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("metadata.csv", CLEAN),
        ("Metadata.CSV", CLEAN.encode("utf-8-sig")),
        ("metadata.csv", CLEAN.encode("utf-16")),
        ("metadata.csv", CLEAN.encode("latin-1")),
        ("metadata.csv", CLEAN.replace("\n", "\r\n")),
        ("metadata.tsv", CLEAN.replace(",", "\t")),
        ("metadata.csv", 'file_name;tags\nsub/a.jpg;"café;New York"\nb.jpg;sky'),
        ("metadata.csv", CLEAN.replace(",", ";")),
        ("metadata.csv", CLEAN.replace(";", ",")),
        ("metadata.csv", "My photos,\n,\n" + CLEAN.replace("\n", "\n\n,\n")),
        ("metadata.csv", CLEAN.replace("file_name,tags", "File Name, KEYWORDS,,")),
        ("metadata.csv", CLEAN.replace("sub/", ".\\sub\\")),
        ("metadata.csv", "tag,image\ncafé,sub/a.jpg\nsky,b.jpg\nNew York,sub/a.jpg"),
        ("metadata.csv", ",file,tag1,tag2\n0,sub/a.jpg,café,New York\n1,b.jpg,sky"),
        ("metadata.csv", "file,comment,tags\nsub/a.jpg,checked,café;New York\nb.jpg,blurred,sky"),
        ("my keywords.csv", CLEAN),
    ],
)
def test_as_people_save_it(tmp_path, caplog, name, content):
    write(album(tmp_path, "sub/a.jpg", "b.jpg") / name, content)
    assert words(tmp_path) == {"b.jpg": ["sky"], "sub/a.jpg": ["café", "New York"]}
    assert not caplog.text


@pytest.mark.parametrize(
    "content",
    [
        'image,caption\na.jpg,"A dog , behind a "" no skiing "" sign ."\na.jpg,The dog',
        "image,caption\na.jpg,A dog, behind a no skiing sign",
        "image_name| comment_number| comment\na.jpg| 0| A dog behind a no skiing sign",
    ],
)
def test_kaggle_captions_beside_the_folder_of_images(tmp_path, content):
    assert words(album(tmp_path, "Images/a.jpg", captions_txt=content)) == {
        "Images/a.jpg": ["dog", "skiing", "sign"]
    }


def test_tags_and_a_caption_add_up(tmp_path):
    album(tmp_path, "a.jpg", metadata_csv="file,tags,text\na.jpg,Border collie,It is on the grass")
    assert words(tmp_path) == {"a.jpg": ["Border collie", "grass"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,tags,label\na.jpg,cat,dog,pets", "line 2: has more cells than the header"),
        ('file,tags\na.jpg,"cat\nb.jpg,dog', "line 2: opens a quote"),
        ("file,colour\na.jpg,red", "no tags, keywords, caption, text, date or label column"),
        ("a.jpg,cat", "no header row"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, content, message):
    with pytest.raises(BadFile, match=rf"metadata\.csv.*{message}"):
        words(album(tmp_path, "a.jpg", metadata_csv=content))
