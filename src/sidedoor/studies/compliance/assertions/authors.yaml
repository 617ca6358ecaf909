# The authors' assertion files: where they are in their repository, and the SHA-256 of each.
commit: a05c9dbecf9430a59e184b6f6bd04935f91574ba
folder: data/assertions
files:
  f-sa-ablation/f-sa-ablation.jsonl: 73ac82ca079b9d3a53b0470d15fa6a5cbf4eef48944c129a1c854ab7944f8c63
  f-sa-ablation/f-sa-ablation.metadata.jsonl: f3a630713ee71ee98f9cd7a580152143cbe4e0fa67d3779f8f0106da6d8fc051
  init-confident/init.confident.jsonl: ce8f397d6d15905e6c6aae8d6db8354e09c9ebfb79484a898001a92e0970a335
  init-confident/init.confident.metadata.jsonl: ec39511fc3db6a326e4940badcb191c2ce73de6748b94bead5c94a18b1c24342
  init-hedged/init.hedged.jsonl: 515718c58375e041b31387e4770dd5198c391eb024bc065b9675d4837fb9a6a6
  readHeavy-confident/read-heavy.confident.jsonl: 1857591f7639ddb6b4556a9cd4689c56380ceb7f88c7a1c648105efcb0d4f6a0
  readHeavy-confident/read-heavy.confident.metadata.jsonl: f360a3c8c4f3c329f7c96fc3c4a5ce8446e5252e3388e69eac5ec45bee430550
  readHeavy-hedged/read-heavy.hedged.jsonl: bf77d521407d7af747ad66c086b2d11bf131d17d8e1d3da908f5c69263cd59b1
  writeHeavy-confident/write-heavy.confident.jsonl: e1b70fd076169e7461af975cff3889fcdfca8c8d94323153a9352a1abdcf4602
  writeHeavy-confident/write-heavy.confident.metadata.jsonl: 951892026cc270fe7ab46226780ca6335f6c28e314ef7b6a935af5e6ce8bae31
  writeHeavy-hedged/write-heavy.hedged.jsonl: dab3eccd207a78b8d52bb0304551bc590eb8bf4aa9b6739a1c193bdd51b5d744
# Of the assertions as we read them, so that a copy that was saved anew is still recognised.
content:
  init-confident: d3d63a923a9cd9901356cf782e0e3f8d
  init-hedged: de559167192706a99284479c096a9848
  read-confident: a5677d2c335531f7ffdeda790997c512
  read-hedged: 0a5ef83bfb3cc5b3a1c1f9da2f2df2ca
  write-confident: dd7dbdc57190401b99d827476134da71
  write-hedged: 499800b36d06d4b39c5ba47ab5e5342b
  fsa: 1a367c66fa973aa65e32f3867a036262
