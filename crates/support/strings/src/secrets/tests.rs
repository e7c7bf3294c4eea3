use super::*;

/// Arguments are split at `¦`. What stands between `«` and `»` must be hidden, and nothing else.
#[track_caller]
fn check(cases: &[&str]) {
    let wrong = cases.iter().filter_map(|case| {
        let command = Vec::from_iter(case.split('¦').map(|own| own.replace(['«', '»'], "")));
        let kept = case.split('«').map(|own| own.split_once('»').map_or(own, |(_, rest)| rest));
        let once = hide_in_command(&command);
        let results = [once.join("¦"), hide_in_command(&once).join("¦")];
        let wanted = Vec::from_iter(kept).join(HIDDEN);
        results.iter().any(|own| *own != wanted).then(|| format!("{case}\n  gave {results:?}\n"))
    });
    let wrong = String::from_iter(wrong);
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_secret_name_counts_in_any_spelling() {
    let names = "api-key apiKey APIKEY api_key2 key token hf_token HFToken hftoken db.password passwd passWord pass pwd \
        secret client-secret credentials creds auth aws-access-key-id wandb.key use_auth_token private_key pgpass \
        token-value x-api-key session-token new-key index-token";
    for name in names.split(' ') {
        for value in ["FAKE", "123456", "FAKE two; $(\"'é"] {
            let forms = [format!("--{name}¦"), format!("-{name}¦"), format!("--{name}="), format!("{name}=")];
            check(&forms.map(|form| format!("app¦{form}«{value}»¦next")).each_ref().map(String::as_str));
        }
    }
    check(&[
        "app¦--api-keys¦«FAKE»¦«FAKE»¦--port¦80",
        "app¦--password¦«-FAKE»",
        "app¦--tokens¦«FAKE»",
        "docker¦--env=DB_PASSWORD=«FAKE two»¦image",
        "java¦-Dapi.key=«FAKE»",
        "aws¦configure¦set¦aws_secret_access_key¦«FAKE»",
        "app¦«ghp_token=FAKE»¦--«nvapi-token»¦«FAKE»",
        "wandb¦login¦«FAKE»",
        "docker¦login¦-u¦me¦-p¦«FAKE»",
    ]);
}

#[test]
fn ordinary_arguments_stay_readable() {
    check(&[
        "vllm¦--max-tokens¦512¦--tokenizer¦gpt2¦--max_new_tokens=5¦--num-key-value-heads¦8¦--tokens¦300B",
        "app¦--max-num-batched-tokens¦8192¦--pad_token_id=0¦--eos-token¦</s>¦--tokens-per-batch¦1e6¦--max-token¦9",
        "app¦--moe-token-dispatcher-type¦alltoall¦--prompt-key¦question¦--keypoints¦17¦--pass-at-k¦5",
        "app¦--key-file¦/etc/ssl/server.key¦/data/secret¦out¦-v¦/data/keys:/keys¦secrets.py¦data/token.txt¦x",
        "app¦--use-auth-token¦--batch¦8¦use_auth_token=True¦--no-auth¦train.py¦TOKENIZERS_PARALLELISM=1",
        "app¦hf_Bert¦hf_model_name¦task-classification-large¦sk-learn¦ASIA_PACIFIC_DATA_SET_2¦-p¦80¦-u¦1:1",
        "app¦http://host:80/a@b¦ssh://git@host/x¦git+https://host/a.git@v1¦python:3@sha256:00¦me@host:dir",
        r#"app¦{"max_tokens":512,"tokenizer":"gpt2","url":"http://h:80","mail":"a@b"}¦¦測試"#,
        "python¦-c¦import secrets; print([key for key in d], dict(max_new_tokens=n))",
    ]);
}

#[test]
fn addresses_and_headers_lose_their_secrets() {
    check(&[
        "app¦postgres://u:«FAKE»@h/db¦--url=redis://:«FAKE»@h:1¦amqp://u:«FA@K/E#»@h¦https://«FAKE»@h/x",
        "app¦https://«FAKEFAKEFAKEFAKE:x»@h¦ftp://a@b.c:«FAKE»@h¦u:«FAKE»@tcp(h)/db¦a://u:«1»@h,b://v:«2»@h",
        "app¦https://h/x?model=a&access_token=«FAKE»&n=1&X-Amz-Signature=«FAKE»¦h?next=a%3Ftoken%3D«FAKE»",
        "curl¦-H¦Authorization: «Bearer FAKE»¦-H¦X-Api-Key:«FAKE»¦-u¦me:«FAKE»¦--user=me:«FAKE»¦url",
        "curl¦Authorization:¦Bearer¦«FAKE»¦--header=Cookie: «a=FAKE; b=FAKE»",
        "app¦Server=h;Uid=me;Pwd=«FAKE;Port=1»¦User Id=me;Password=«FAKE two»;Port=1",
    ]);
}

#[test]
fn scripts_and_json_lose_only_their_secrets() {
    check(&[
        "sh¦-c¦HF_TOKEN=«FAKE» python t.py --api-key «FAKE» --lr 1; export A_SECRET='«FAKE two»'&&B_KEY=«FAKE»;go",
        r#"bash¦-lc¦app --password "«FA\"KE two»" --token «FA\ KE» --key '«FA'\''KE two»' --lr 1"#,
        "sh¦-c¦app --token \\\n  «FAKE» \\\n --use-auth-token --lr 1 --secret «$(echo FAKE two)» x",
        r#"sh¦-c¦curl -H "Authorization: «Bearer FAKE»" -e 'A_KEY=«FAKE two»' -H 'Auth: «Basic FAKE»' url"#,
        r#"sh¦-c¦ssh h "app --token «FAKE»" --password "«FAKE two»" && wandb login «FAKE» && go"#,
        r#"sh¦-c¦app --json "{\"api_key\": \"«FAKE two»\", \"n\": 1}" Authorization=«Bearer FAKE» x"#,
        "python¦-c¦login(token='«FAKE»'); os.environ['HF_TOKEN'] = \"«FAKE»\"; f(api_key = '«FAKE»', n=1)",
        "python¦-c¦os.environ.setdefault('API_KEY', '«FAKE»'); run(['app', '--token', '«FAKE»', '--lr', '1'])",
        r#"app¦{"max_tokens":5,"apiKey":"«FA,KE»","password":«1234»,"secrets":«["FAKE", {"a": "]"}]»,"n":1}"#,
        r#"app¦[{"name": "HF_TOKEN", "value": "«FAKE»"}, {"name":"API_KEY","value":"«FAKE»"}]"#,
        "app¦user: me\npassword: «FAKE two»\nport: 1",
        "ssh¦host¦cd x && app --token «FAKE» --lr 1",
        "sh¦-c¦app --token «'FAKE never closed»",
    ]);
}

#[test]
fn tokens_are_known_by_their_shape() {
    let prefixes = "sk- sk-proj- hf_ ghp_ github_pat_ glpat- xoxb- xoxp- AKIA AIza eyJ nvapi-";
    for prefix in prefixes.split(' ') {
        for token in ["FAKE".repeat(5), "FAKE123".to_owned()].map(|body| format!("«{prefix}{body}»")) {
            check(&[&format!("app¦{token}¦--x={token}¦run-{token}¦-c¦f('{token}', 'a%20{token}')")]);
        }
    }
    let (part, dashes) = ("FAKE".repeat(3), "-".repeat(5));
    check(&[&format!("app¦«eyJ{part}.{part}.{part}»¦«{dashes}BEGIN FAKE KEY{dashes}\nFAKE»")]);
}

#[test]
fn no_text_makes_it_panic() {
    const PIECES: [&str; 24] = [
        "--token",
        "password",
        "-u",
        "a",
        "1",
        "=",
        ":",
        "://",
        "@",
        "/",
        "\"",
        "'",
        "\\",
        " ",
        "\n",
        ",",
        "[",
        "]",
        "?",
        "%3D",
        "é",
        "Bearer",
        "sk-FAKE123",
        "***",
    ];
    for seed in 0..50_000_u32 {
        let hash = crate::text::stable_hash(&seed.to_string());
        let text = String::from_iter((0..12).map(|at| PIECES[(hash >> (5 * at)) as usize % PIECES.len()]));
        for hidden in hide_in_command(&[&text, "-c", &text]) {
            assert!(!hidden.contains('\u{fffd}') && !hidden.contains(" sk-FAKE"), "{text:?} gave {hidden:?}");
        }
    }
}

/// In quadratic time, each of these would take hours.
#[test]
fn a_long_argument_is_gone_through_once() {
    for piece in ["a://b:c/", "a:", "\\", "sk-a.", "--token --x ", "token=true,", "'key',", "key ", "-u a:\\"] {
        let text = piece.repeat(1_000_000 / piece.len()) + "\n;\"' ; app --password=FAKE";
        assert!(!hide_in_text(&text).contains("FAKE"), "{piece}");
    }
}

#[test]
fn in_source_code_only_strings_and_comments_hold_secrets() {
    for line in
        ["out = model(batch[\"ids\"], past_key_values=cache, use_cache=True)", "token = logits.argmax(-1)  # it's next"]
    {
        assert_eq!(hide_in_source(line), line);
    }
    for line in [
        "load(key=cache, token='FAKE')",
        "f(\"it's\", api_key=b\"FAKE\")",
        "get('a\\'', 'https://me:FAKE@example.org')",
        "run(key=a)  # password=FAKE",
        "token = str(\"FAKE\")",
    ] {
        assert!(!hide_in_source(line).contains("FAKE"), "{line}");
    }
}
