from datetime import timedelta
from pathlib import Path

import pytest

from nbstream.errors import SettingsError
from nbstream.settings import Settings, load_settings


def from_variables(**variables):
    return load_settings(None, {f"NBSTREAM_{key.upper()}": value for key, value in variables.items()})


def test_the_example_file_shows_the_defaults():
    assert load_settings(Path(__file__).parents[1] / "config/nbstream.toml", {}).model_dump() == Settings().model_dump()


def test_variables_override_the_file_and_other_variables_are_no_settings(tmp_path):
    file = tmp_path / "nbstream.toml"
    file.write_text(
        '\ufeff[kafka]\r\ngroup_id = "file"\r\nsession_timeout = 10\r\n[model.fields]\r\nuser.Zip = "category"'
    )
    variables = {"NBSTREAM_KAFKA__GROUP_ID": "7", "NBSTREAM_PORT": "tcp://x", "NBSTREAM_KAFKA": "x", "OTHER__X": "1"}
    settings = load_settings(file, variables)
    assert (settings.kafka.group_id, settings.kafka.session_timeout) == ("7", timedelta(seconds=10))
    assert settings.model.fields == {"user.Zip": "category"}


def test_variables_give_lists_tables_sizes_and_half_lives():
    settings = from_variables(
        kafka__bootstrap_servers="a:1, b:2", model__fields='{"A": "text"}', model__memory_limit="1GiB"
    )
    assert (settings.kafka.bootstrap_servers, settings.model.fields) == (["a:1", "b:2"], {"A": "text"})
    assert settings.model.memory_limit == 2**30
    assert [from_variables(model__half_life=it).model.half_life for it in ("1000", "7d")] == [1000, timedelta(days=7)]


def test_skips_have_one_spelling():
    as_text, as_json = (from_variables(training__skip=it) for it in ("1:5-9, 0:3-4, 0:1-2", '["0:1-4", "1:5-9"]'))
    assert as_text.training.skip == as_json.training.skip == [(0, 1, 4), (1, 5, 9)]


def test_a_variable_replaces_a_whole_table_unless_it_is_empty(tmp_path):
    file = tmp_path / "nbstream.toml"
    file.write_text('[model]\npairs = 3\nfields = {a = "text"}')
    model = load_settings(file, {"nbstream_model__fields": '{"B": "ignore"}', "NBSTREAM_MODEL__PAIRS": ""}).model
    assert (model.fields, model.pairs) == ({"B": "ignore"}, 3)


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"kafak__group_id": "x"}, "did you mean 'kafka'"),
        ({"snapshots__interval": "soon"}, "snapshots.interval: write a duration"),
        ({"training__skip": "0:9-5"}, "training.skip.0: write the partition"),
        ({"model__fields__a": "text"}, "unknown setting 'fields__a'"),
        ({"model__fields": "{oops"}, "model.fields"),
        ({"kafka__bootstrap_servers": "http://kafka:9092"}, "host:port"),
        ({"topics__output": "nbstream.score"}, "its own output"),
        ({"output__include": "label"}, "a result has its own 'label'"),
        ({"kafka__sasl_password": "hunter2"}, "has no SASL"),
        ({"kafka__sasl_pasword": "hunter2"}, "did you mean 'sasl_password'"),
        ({"kafka__security_protocol": "sasl_ssl", "kafka__sasl_password": "hunter2"}, "needs sasl_username"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is(variables, complaint):
    with pytest.raises(SettingsError, match=complaint) as refusal:
        from_variables(**variables)
    assert "hunter2" not in str(refusal.value)


def test_secrets_are_not_shown():
    login = {"kafka__security_protocol": "SASL_SSL", "kafka__sasl_username": "me", "kafka__sasl_password": "hunter2"}
    settings = from_variables(kafka__options='{"token": "hunter2"}', **login)
    assert settings.kafka.password("sasl") == "hunter2"
    assert "hunter2" not in repr(settings)
