"""Where the data comes from, pinned to a commit and a SHA-256."""

from benchmarks.data.download import File, Files, Repository

QUESTION_CLASSIFICATION = Repository(
    "brmson/question-classification", "567a0e62a2ec8683f5b3d4b174284330e2f207fb"
)
REL_TEXT_RANK = Repository("iKernels/RelTextRank", "0f773fca83bb23f9a159c2da1635597a089ca7e0")
DATASET_STS = Repository("brmson/dataset-sts", "e1d3375f5b3bc24f21aa4e46f96eb379e9fc1081")
OOS_EVAL = Repository("clinc/oos-eval", "828f8093932c8fe6ca7936c3d2e52903b1c523de")
EWT = Repository("UniversalDependencies/UD_English-EWT", "15d613d8447b3478787d4c278730a1e48a945efb")
GSD = Repository("UniversalDependencies/UD_Japanese-GSD", "7bc20119f476b552635e0640644e577b6fd3606b")
PROPBANK = Repository("propbank/propbank-release", "4abade0b53ce4a181e1d98b3518101c1a44d395a")
GRAPHKIT_LEARN = Repository("jajupmochi/graphkit-learn", "b890a22f137178188af88be1373bfdf0d5046d34")

QUESTIONS = {
    "train": File(
        QUESTION_CLASSIFICATION,
        "data/train_5500.label",
        "9e4c8bdcaffb96ed61041bd64b564183d52793a8e91d84fc3a8646885f466ec3",
    ),
    "test": File(
        QUESTION_CLASSIFICATION,
        "data/TREC_10.label",
        "033f22c028c2bbba9ca682f68ffe204dc1aa6e1cf35dd6207f2d4ca67f0d0e8e",
    ),
}
PARSES = {
    "train": File(
        REL_TEXT_RANK,
        "tools/SVM-Light-1.5-rer/demo-data/NUM_train.dat",
        "6d8367eea3f6b6c6d62efb7ffa371fa1990a85110de3e602b48d1261c67889c4",
    ),
    "test": File(
        REL_TEXT_RANK,
        "tools/SVM-Light-1.5-rer/demo-data/NUM_test.dat",
        "a5473b304fbe82b7732f997af26ad8303dd779db39171780a6f70c078f731027",
    ),
}
ANSWERS = {
    "train": File(
        DATASET_STS,
        "data/anssel/wang/train.csv",
        "b3398769dee040bceb5ca4ffe49eaa9096e71c9533432031f3bddfdb3dee7a8f",
    ),
    "dev": File(
        DATASET_STS,
        "data/anssel/wang/dev.csv",
        "3c266ccaa633e929515bc8643a0615c05f64d2fb62b3a687d85ff7fabdf79a6a",
    ),
    "test": File(
        DATASET_STS,
        "data/anssel/wang/test.csv",
        "5aaf688f8c79a0eab96c77dcc8919e82006169712a799aa97343588000769288",
    ),
}
INTENTS = File(
    OOS_EVAL, "data/data_full.json", "36923c3705a59e08fe9c3883d8bc2dd966ef93e22cb78ac41171782a698d56e0"
)
ENGLISH = {
    "train": File(
        EWT, "en_ewt-ud-train.conllu", "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b"
    ),
    "dev": File(
        EWT, "en_ewt-ud-dev.conllu", "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6"
    ),
    "test": File(
        EWT, "en_ewt-ud-test.conllu", "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd"
    ),
}
JAPANESE_DEV = File(
    GSD, "ja_gsd-ud-dev.conllu", "18d266e29336ef619787a928d89d20f2e64188be70d5b37829e3aadc5bb6b841"
)
SKELETONS = Files(
    PROPBANK,
    "data/google/ewt/*.gold_skel",
    "9c424c6a83ad22a5f0213f430b00e1f93fa2eb56ed810d9869f0c5195b2b3282",
)
MOLECULES = {
    "MUTAG": File(
        GRAPHKIT_LEARN,
        "datasets/MUTAG/MUTAG.zip",
        "66112bc67b33235364e6e75edbbcbd61294b865897e05988bb67ebea8cb5a517",
    ),
    "NCI1": File(
        GRAPHKIT_LEARN,
        "datasets/NCI1/NCI1.zip",
        "7ba51bf6ef3cc830039d4161dc4684cdd747745bb9b87cdd9f4655a9eb58a42d",
    ),
}
